"""The two full-size demos, each of which is one scan."""

from biobank_assets.studies.survival.demo import biobank, proteome

PARTS = {"biobank": [biobank.write], "proteome": [proteome.write]}
