-- Included by scripts that need a trail's full length. For the archived start of a trail, Redis
-- keeps only a count, stored under 64 bits of the subject's hash.
local has_archive = redis.call('EXISTS', ARGV[1] .. 'archive:segments') == 1

-- Both the field and the count are whole numbers in a small hash, which Redis packs tightly.
local function count_slot(subject)
  local hash = redis.sha1hex(subject)
  return ARGV[1] .. 'archive:counts:' .. string.sub(hash, 1, 3),
    string.format('%.0f', tonumber(string.sub(hash, 4, 9), 16) * 2 ^ 28
      + tonumber(string.sub(hash, 10, 16), 16))
end

local function archived_length(subject)
  return has_archive and tonumber(redis.call('HGET', count_slot(subject))) or 0
end
