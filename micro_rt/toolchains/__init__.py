"""Foreign code: a toolchain builds it, and a launcher starts it and exchanges bytes with it."""
