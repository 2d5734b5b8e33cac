"""The emulator's C++, and the Python modules that stand in for the vendor's. The CPU backend builds them."""
