"""The public functions. Each checks plain values, and hands them to the code that the emulator runs."""
