"""Recruiting through a panel: its link, its codes and the approval list."""
