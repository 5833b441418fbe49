# What jobs need under --software-deployment-method conda. partwise itself is not listed:
# each job loads the copy that planned it.
# Versions are exact because results are filed under them, before the environment exists.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - annotated-types
  - cftime ==1.6.5
  - contourpy ==1.4.0
  - dask-core ==2026.8.0
  - dask-ml ==2025.1.0
  - distributed
  - h5py ==3.16.0
  - jinja2 ==3.1.6
  - matplotlib-base ==3.11.2
  - netcdf4 ==1.7.4
  - numpy ==2.4.6
  - pandas ==3.0.6
  - pillow ==12.3.0
  - psutil
  - pyamg ==5.3.0
  - scikit-learn ==1.9.0
  - scipy ==1.18.1
  - threadpoolctl
  - tqdm
  - xarray ==2026.9.0
  - zarr ==3.3.0
  - pip
  - pip:
      - resfo==5.0.4
      - torch==2.16.0  # conda's would lack CUDA when built on a login node without a GPU
