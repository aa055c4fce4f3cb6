"""How far voters agree, what they prefer, and whether they fall into groups."""
