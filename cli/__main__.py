import sys

from clweave.cli import main

sys.exit(main())
