"""What a command found, as plain records, and their JSON."""
