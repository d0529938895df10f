import pytest

from acres_env.io.integrity import require_size, require_version


@pytest.mark.parametrize(
    ("found", "cause"), [(3, "version 3, newer than 2"), (0, "damaged"), (None, "damaged"), ("1", "damaged")]
)
def test_only_the_versions_so_far_are_read(found, cause):
    for known in (1, 2):
        require_version(known, 2, "file")
    with pytest.raises(ValueError, match=f"file: .*{cause}"):
        require_version(found, 2, "file")


def test_a_file_must_have_its_exact_size(tmp_path):
    with pytest.raises(ValueError, match="no such file"):
        require_size(path := tmp_path / "file", 3)
    path.write_bytes(b"abc")
    assert require_size(path, 3) == 3
    for size, cause in ((4, "cut short"), (2, "too long")):
        with pytest.raises(ValueError, match=f"{cause}: it has 3 bytes instead of {size}"):
            require_size(path, size)
