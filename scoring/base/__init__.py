"""What every package needs, though it is not about scoring."""
