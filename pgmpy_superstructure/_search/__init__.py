"""The searches, over integer variables: PERM, COS, hill climbing and MMPC."""
