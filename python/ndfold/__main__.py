"""Runs the command line as `python -m ndfold`."""

from ndfold._cli.main import main

raise SystemExit(main())
