# What jobs need under --software-deployment-method conda. partwise itself is not listed:
# each job loads the copy that planned it.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.13
  - annotated-types >=0.7
  - cftime >=1.6
  - dask-core >=2025.1
  - dask-ml >=2025.1
  - h5py >=3.11
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - netcdf4 >=1.7
  - numpy >=2.0
  - pandas >=2.2
  - pillow >=10.0
  - pytorch >=2.11
  - scipy >=1.13
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - xarray >=2025.1
