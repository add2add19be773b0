"""An atlas in the form that CELLxGENE asks for."""

FIELDS = {
    "tissue_type": ("tissue_type", "tissue, organoid, primary cell culture or cell line"),
    "tissue": ("tissue_ontology_term_id", "an UBERON name or id, such as blood or bone marrow"),
    "assay": ("assay_ontology_term_id", 'an EFO name or id, such as "10x 3\' v3" or Smart-seq2'),
    "suspension": ("suspension_type", "cell or nucleus"),
    "disease": ("disease_ontology_term_id", "normal, or a MONDO name or id, such as COVID-19"),
    "donor": ("donor_id", "a name for each individual, or unknown"),
    "sex": ("sex_ontology_term_id", "female, male or unknown"),
    "stage": ("development_stage_ontology_term_id", 'an age such as "45 years", or unknown'),
    "ethnicity": ("self_reported_ethnicity_ontology_term_id", "a HANCESTRO name or id, or unknown"),
    "primary": ("is_primary_data", "yes, or no if the cells are in CELLxGENE already"),
}
"""For each option, the schema's column and what it takes. `sida --help` reads this."""
