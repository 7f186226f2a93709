#!/usr/bin/env python
from beltsite.console import main

if __name__ == "__main__":
    main()
