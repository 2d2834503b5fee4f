from biobank_assets.cli import main

main()
