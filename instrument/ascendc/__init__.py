"""What AscendC's calls and their arguments mean."""
