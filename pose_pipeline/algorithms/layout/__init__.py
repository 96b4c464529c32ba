"""Understanding a table of keypoints: which are fixed landmarks, and which of the others make up each subject."""
