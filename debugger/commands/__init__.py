"""What each command does, apart from reading options and printing."""
