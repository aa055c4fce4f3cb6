"""A study's members, invitations and API tokens."""
