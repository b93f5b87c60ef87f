#!/usr/bin/env python
import os
import sys

from django.core.management import execute_from_command_line

from console.operation import datadir

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
    datadir.prepare()
    execute_from_command_line(sys.argv)
