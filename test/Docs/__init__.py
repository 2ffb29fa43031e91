"""The generated reference, and checks on the manual."""
