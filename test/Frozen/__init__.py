"""What each release promised, and the script that records it."""
