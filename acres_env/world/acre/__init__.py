"""The files of the ACRES farm simulator: reading them into a world, and writing a world as them."""
