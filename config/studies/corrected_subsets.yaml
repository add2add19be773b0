# Corrected expression against SIDA's back-projection, on two species.
collections:
  species_subset:
    samples: config/collections/species_subset/samples.tsv
    labels: "{data_dir}/species/labels.tsv"
    methods: [sida, sida_plus]
    mapping:
      methods: [sida, sida_plus]
      queries: [human3]
