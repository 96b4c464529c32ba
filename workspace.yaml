# Loads the study that POSE_PIPELINE_STUDY names. `pose-pipeline ui` needs no such file.
load_from:
  - python_module:
      module_name: pose_pipeline.orchestration.standalone
      location_name: pose_pipeline
