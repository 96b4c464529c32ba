"""`python -m pose_pipeline` is the `pose-pipeline` command."""

from pose_pipeline.cli.main import main

if __name__ == "__main__":
    main()
