load_from:
  - python_module:
      module_name: biobank_assets.defs.definitions
      location_name: biobank_assets
