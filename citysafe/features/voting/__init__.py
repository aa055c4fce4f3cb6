"""Participants' pages and calls: consenting, voting, and their own data."""
