"""Writing frames to a GIF or an MP4 file."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from acres_env.checks import require_extra
from acres_env.typing import Array

FRAMES_PER_S = 20
MAX_GIF_PIXELS = 400_000_000  # Over all frames; the encoder holds a byte for each.
_LAST_FRAME_MS = 1500
_PALETTE_FRAMES = 8


def write_gif(path: Path, frames: Iterable[Array], colours: int = 255) -> None:
    """All frames share one palette, so that nothing flickers and only what changes is stored."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        for frame in frames:
            spool.write(frame.tobytes())
            count += 1

        def read(number: int) -> Array:
            spool.seek(number * frame.nbytes)
            return np.frombuffer(spool.read(frame.nbytes), np.uint8).reshape(frame.shape)

        sample = [read(number)[::2, ::2] for number in np.linspace(0, count - 1, _PALETTE_FRAMES, dtype=int)]
        palette = few_colours(np.vstack(sample), colours)
        first, *rest = (
            Image.fromarray(read(number)).quantize(palette=palette, dither=Image.Dither.NONE)
            for number in range(count)
        )
    durations_ms = [1000 // FRAMES_PER_S] * len(rest) + [_LAST_FRAME_MS]
    duration = durations_ms if rest else 0
    first.save(path, "GIF", save_all=True, append_images=rest, duration=duration, loop=0, optimize=True)


def few_colours(picture: Array, colours: int) -> Image.Image:
    """The picture with a palette. Small things, such as a vehicle, keep their colours."""
    return Image.fromarray(picture).quantize(colours, Image.Quantize.MAXCOVERAGE, 2, dither=Image.Dither.NONE)


def write_mp4(path: Path, frames: Iterable[Array]) -> None:
    require_extra("video", "imageio", "imageio_ffmpeg")
    import imageio.v2 as imageio

    with imageio.get_writer(path, fps=FRAMES_PER_S, quality=6, macro_block_size=2) as writer:
        for frame in frames:
            writer.append_data(frame)
