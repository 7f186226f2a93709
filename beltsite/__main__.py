from beltsite.console import main

main()
