"""Recognise what a photo shows: its classes, and whether it is fit to vote on."""
