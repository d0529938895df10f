"""A window on the screen, which needs the `video` extra."""

import os

from acres_env.checks import require_extra
from acres_env.typing import Array

require_extra("video", "pygame")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame  # noqa: E402


class Display:
    """Shows frames at a steady rate, and keeps track of the keys."""

    def __init__(self, title: str) -> None:
        pygame.display.init()
        pygame.display.set_caption(title)
        self._clock = pygame.time.Clock()
        self.closed = False
        self.held: set[str] = set()  # Keys by name, such as "h" and "left".

    @property
    def visible(self) -> bool:
        """False where there is no screen, and SDL draws into memory."""
        return pygame.display.get_driver() not in ("offscreen", "dummy")

    def show(self, frame: Array, frames_per_s: float) -> list[str]:
        """Returns the keys that were pressed since the last frame."""
        if self.closed:
            return []
        size, screen = (frame.shape[1], frame.shape[0]), pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = pygame.display.set_mode(size)
        screen.blit(pygame.image.frombuffer(frame.tobytes(), size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(frames_per_s)
        pressed = []
        for event in pygame.event.get():
            if event.type == pygame.KEYDOWN:
                pressed.append(pygame.key.name(event.key))
                self.held.add(pressed[-1])
            elif event.type == pygame.KEYUP:
                self.held.discard(pygame.key.name(event.key))
            elif event.type == pygame.QUIT:
                self.close()
                break
        return pressed

    def close(self) -> None:
        self.closed = True
        pygame.display.quit()
