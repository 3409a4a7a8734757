from coarsely.app.main import main

main()
