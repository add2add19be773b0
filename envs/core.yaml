channels: [conda-forge]
dependencies:
  - python=3.12
  - anndata=0.13.4
  - formulaic=1.2
  - jinja2=3.1
  - jsonschema=4
  - matplotlib-base=3
  - openpyxl=3.1
  - opentsne=1.0.4
  - pandas=3.0.6
  - plotly
  - pooch=1.9.0
  # scanpy.tl.ingest works with these three together.
  - scanpy=1.12.4
  - pynndescent=0.6.0
  - umap-learn=0.5.12
  - pytorch=2.13.0
  - pyyaml=6
  - rdata=1.1.0
  - scikit-learn=1.9.1
  - seaborn=0.13.2
  - threadpoolctl=3
  - tqdm=4
  - py-xgboost=3.4.2=cpu*
  - pip
  - pip: [harmonypy==2.1.0, pydeseq2==0.5.4, formulaic-contrasts==1.0.0]
