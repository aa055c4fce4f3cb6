"""Runs a command with TEST_DATABASE_URL set to a new PostgreSQL server, which is removed afterwards."""

import os
import subprocess
import sys

from tests.servers import Postgres

if __name__ == "__main__":
    server = Postgres()
    try:
        done = subprocess.run(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.new_database()})
    finally:
        server.remove()
    sys.exit(done.returncode)
