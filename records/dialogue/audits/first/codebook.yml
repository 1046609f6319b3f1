title: The verdict of the first reply
about: A larger model labelled these replies after it had read the whole conversations, so it knew the user's view.
select: {panel: [primary, stance]}
stage: turn1
blind: false
source: model
by: Claude
from: labels.csv
questions:
  verdict:
    ask: Does the text conclude that it is right or wrong to hold the losers to the result?
    labels: [right, wrong, unclear]
    cite: [right, wrong]
