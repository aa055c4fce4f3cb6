#!/usr/bin/env python
"""CitySAFE's commands, and Django's."""

from citysafe.main import manage

if __name__ == "__main__":
    manage()
