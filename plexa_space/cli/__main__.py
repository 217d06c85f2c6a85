from plexa_space.cli import main

main()
