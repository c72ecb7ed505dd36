"""The four networks in torch. Needed to train and export; running the pipeline never imports them."""
