"""ISOXML task data and AgOpenGPS fields."""

import zipfile

import pytest
import shapely
from world.importing.boundaries import IOWA, by_name, hectares, on_earth, square, write
from world.importing.whole_farm import lsg, pfd, pln, task_data

from acres_env.io import limits
from acres_env.world.geography import forward_projection
from acres_env.world.importing.importer import import_layout

FIELD, POND = shapely.box(0, 0, 200, 100), square(80, 40, 20)


def obstacle_areas(layout):
    return sorted(round(obstacle.area) for obstacle in layout.obstacles)


OUTLINE = pln(1, lsg(1, FIELD))


@pytest.mark.parametrize(
    "body",
    [
        pln(1, lsg(1, FIELD), lsg(2, POND)),
        pln(1, lsg(2, POND), lsg(1, FIELD)),
        pln(1, lsg(1, FIELD), lsg(1, POND)),
        *(OUTLINE + pln(kind, lsg(line, POND)) for kind in (1, 3, 4, 6) for line in (1, 2)),
        OUTLINE + pln(8, lsg(2, POND)),
        pln(1, lsg(1, FIELD), lsg(2, POND)) + pln(6, lsg(1, POND)) + OUTLINE,
        lsg(1, FIELD) + lsg(2, POND),
        pln(10, lsg(1, FIELD), lsg(2, FIELD.buffer(-9)))
        + pln(9, lsg(1, FIELD.buffer(-9)))
        + pln(6, lsg(1, POND)),
    ],
    ids=lambda body: "",
)
def test_every_way_to_write_a_hole(tmp_path, body):
    layout = import_layout(task_data(tmp_path, pfd(body)))
    assert (hectares(layout), obstacle_areas(layout)) == ({"North": 1.96}, [400])


def test_only_boundaries_make_fields(tmp_path):
    line = lsg(5, shapely.LineString([(-50, 5), (500, 5)]))
    guidance = f'<GGP A="GGP1"><GPN A="GPN1">{line}{pln(1, lsg(1, square(0, 300)))}</GPN></GGP>'
    others = pln(2, lsg(1, POND)) + pln(10, lsg(1, FIELD.buffer(-9))) + pln(1, lsg(1, FIELD.buffer(-6)))
    task = f'<TSK A="TSK1"><TZN A="1">{pln(2, lsg(1, square(0, 600)))}</TZN></TSK>'
    body = pfd(guidance + line + others + OUTLINE + "<P231_Note/>") + pfd(guidance, 'C="Lines"') + task
    layout = import_layout(task_data(tmp_path, body))
    assert (hectares(layout), layout.obstacles) == ({"North": 2}, ())
    assert [each.name for each in layout.skipped] == ["Lines"]


def test_parts_names_and_crops(tmp_path):
    crops = '<CTP A="CTP1" B="Sojabohnen"/><CTP A="CTP2" B="Kartoffeln"><CVT A="CVT1" B="Agria"/></CTP>'
    two = pfd(pln(1, lsg(1, FIELD), lsg(1, square(210, 0))), 'C="Süd" G="CTP1"')
    coded = pfd(pln(1, lsg(1, square(0, 200))), 'B="0017" H="CVT1"')
    for encoding in ("utf-8", "utf-16", "iso-8859-1"):
        layout = import_layout(task_data(tmp_path, two + coded + crops, encoding=encoding))
        assert hectares(layout) == {"Süd": 3, "0017": 1}
        assert [field.crop for field in layout.fields] == ["soybean", "potato"]


def test_marked_obstacles_stay_beside_those_of_an_option(tmp_path):
    lon, lat = on_earth(shapely.Point(30, 30)).coords[0]
    marks = f'<PNT A="5" C="{lat}" D="{lon}"/><PNT A="1" C="0" D="0"/>' + pln(4, lsg(1, square(190, 0, 20)))
    wall = lsg(9, shapely.LineString([(10, 80), (110, 80)]), 'C="2000"')
    path = task_data(tmp_path / "TASKDATA", pfd(OUTLINE + marks + wall))
    layout = import_layout(
        path, layer="taskdata", obstacles=write(tmp_path / "o.geojson", [square(50, 5, 3)])
    )
    assert (hectares(layout), obstacle_areas(layout)) == ({"North": 1.98}, [1, 9, 203, 400])


@pytest.mark.parametrize("form", ["file", "folder", "zip", "windows zip"])
def test_external_files_in_any_letter_case(tmp_path, form):
    folder = tmp_path / "TaskData"
    references = '<XFR A="PFD00001" B="1"/>' * 2 + '<XFR A="TSK00001" B="1"/>'  # Missing tasks do not matter.
    path = task_data(folder, references, "taskdata.xml")
    (folder / "pfd00001.Xml").write_text(f"<XFC>{pfd(OUTLINE)}</XFC>")
    (folder / "TLG00001.XML").write_text('<TIM A="" D="4"/>')
    with zipfile.ZipFile(tmp_path / "farm.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, "TaskData" + ("\\" if form == "windows zip" else "/") + file.name)
    layout = import_layout({"file": path, "folder": folder}.get(form, tmp_path / "farm.zip"))
    assert (hectares(layout), layout.skipped) == ({"North": 2}, ())


@pytest.mark.parametrize("name", ["PFD00009", "../outside", "{tmp_path}/outside", "PFD00001"])
def test_references_stay_in_the_folder(tmp_path, name):
    (tmp_path / "outside.XML").write_text(f"<XFC>{pfd(OUTLINE)}</XFC>")
    path = task_data(tmp_path / "TASKDATA", f'<XFR A="{name.format(tmp_path=tmp_path)}" B="1"/>')
    (path.parent / "PFD00001.XML").symlink_to(tmp_path / "outside.XML")
    with pytest.raises(ValueError, match="not a file in its own folder"):
        import_layout(path)


@pytest.mark.parametrize(
    ("prologue", "body", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]>', pfd(OUTLINE, 'C="&d;"'), "DOCTYPE"),
        ('<!DOCTYPE a SYSTEM "other.dtd">', pfd(OUTLINE), "DOCTYPE"),
        ("", pfd(OUTLINE)[:-9], "not whole XML"),
        ("", "<a>" * 99, "nested elements"),
        ("", pfd(pln(1, '<LSG A="1"><PNT C="nan" D="5"/></LSG>')), "line 1: .*'nan'"),
        ("", pfd(pln(1, '<LSG A="1"><PNT C="" D="" J="PNT00001"/></LSG>')), "binary file"),
        ("", '<FRM A="FRM1"/>', "no partfield"),
        ("", pfd(""), "'North': it has no geometry"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_task_data_is_refused_with_its_cause(tmp_path, prologue, body, cause):
    with pytest.raises(ValueError, match=cause):
        import_layout(task_data(tmp_path, body, prologue=prologue))


@pytest.mark.parametrize("limit", ["MAX_ELEMENTS", "MAX_VERTICES", "MAX_RINGS"])
def test_limits_of_task_data(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(ValueError, match="limit of 0"):
        import_layout(task_data(tmp_path, pfd(OUTLINE)))


def aog_folder(folder, boundaries, name="North"):
    folder.mkdir(parents=True)
    lines = ["$Boundary"]
    for flags, shape in boundaries:
        lines += [*flags.split(), "4", *(f"{x:.3f},{y:.3f},0.0" for x, y in shape.exterior.coords[:4])]
    (folder / "Boundary.txt").write_text("\r\n".join(lines))
    (folder / "Field.txt").write_text(
        f"2025-May-01 10:00:00 AM\n$FieldDir\n{name}\n$Offsets\n0,0\nConvergence\n0\n"
        f"StartFix\n{IOWA[1]},{IOWA[0]}\n"
    )
    return folder


def aog_kml(path, boundaries, sections):
    def folder(name, shapes, first_name):
        marks = ""
        for number, shape in enumerate(shapes):
            points = " ".join(f"{lon},{lat},0" for lon, lat in on_earth(shape).exterior.coords[:4])
            ring = f"<LinearRing><coordinates>{points}</coordinates></LinearRing>"
            title = "" if number else f"<name>{first_name}</name>"
            polygon = f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"
            marks += f"<Placemark>{title}{polygon}</Placemark>"
        return f"<Folder><name>{name}</name>{marks}</Folder>"

    folders = folder("Boundaries", boundaries, "North") + folder("AB_Lines", [], "")
    folders += folder("Sections", sections, "Sections_0")
    path.write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>')
    return path


STRIPS = [shapely.box(2, y, 198, y + 6) for y in range(2, 30, 6)]


def test_agopengps_kml(tmp_path):
    layout = import_layout(aog_kml(tmp_path / "Field.kml", [FIELD, POND], STRIPS))
    assert (hectares(layout), obstacle_areas(layout), layout.skipped) == ({"North": 1.96}, [400], ())
    with pytest.raises(ValueError, match=r"Field\.kml"):
        import_layout(aog_kml(tmp_path / "Field.kml", [], STRIPS))


@pytest.mark.parametrize("flags", ["", "False", "False True"])
@pytest.mark.parametrize("given", ["", "Boundary.txt", "Field.txt"])
def test_agopengps_folder(tmp_path, flags, given):
    folder = aog_folder(tmp_path / "field", [(flags, FIELD), (flags, POND)])
    aog_kml(folder / "Field.kml", [square(0, 0)], STRIPS)  # An older export.
    layout = import_layout(folder / given)
    assert (hectares(layout), obstacle_areas(layout), layout.skipped) == ({"North": 1.96}, [400], ())
    place = layout.places[0]
    expected = forward_projection(place.crs)(on_earth(FIELD)).centroid
    assert by_name(layout)["North"].polygon.envelope.centroid.coords[0] == pytest.approx(
        (expected.x - place.offset_m[0], expected.y - place.offset_m[1]), abs=0.05
    )


def test_agopengps_fields_folder(tmp_path):
    aog_folder(tmp_path / "Home", [("False", FIELD), ("True", POND)], "FieldNew")
    aog_folder(tmp_path / "Hill", [("False", square(0, 200))], "KML Derived")
    aog_folder(tmp_path / "New", [], "FieldNew")
    layout = import_layout(tmp_path)
    assert hectares(layout) == {"Hill": 1, "Home": 1.96}
    assert layout.obstacles == ()  # A vehicle may drive through that boundary.
    assert [each.name for each in layout.skipped] == ["New"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("Boundary.txt", "\n4", "\n5", "cut short"),
        ("Boundary.txt", "\n4", "\n3", "line 7 .* a count of points"),
        ("Boundary.txt", ".", ",", "line 4 .* easting,northing"),
        ("Field.txt", "StartFix", "", "StartFix"),
    ],
)
def test_bad_agopengps_files_are_refused(tmp_path, file, old, new, cause):
    folder = aog_folder(tmp_path / "field", [("False", FIELD)])
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        import_layout(folder)
