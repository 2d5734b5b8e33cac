"""The CPU emulator: its C++, its builds and the reading of its reports."""
