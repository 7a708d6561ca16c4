"""Mathematics on plain arrays. Nothing here sees pandas or a formula."""
