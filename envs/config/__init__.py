"""Settings: their schema, how they are loaded, and the constants that kernels get from them."""

from acres_env.envs.config.loading import ConfigLike, load_config
from acres_env.envs.config.schema import Config

__all__ = ["Config", "ConfigLike", "load_config"]
