"""Citizen reports and outside ratings."""
