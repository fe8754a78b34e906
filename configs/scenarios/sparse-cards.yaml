description: 8 MI350X as card1, card9, ... card57
source: nicolargo/glances issue 3578, where a card[0-9] glob found 2 of them
extends: mi350x
vm: {gpu: {num_gpus: 8}}
# Each card's seven partition devices take the numbers in between.
other_devices:
  - {drm_card: 0}
