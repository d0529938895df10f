"""Settings: their schema, how they are loaded, and the constants that kernels get from them."""
