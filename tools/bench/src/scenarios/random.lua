-- Has wrk ask for a path and then a random one of the 32-byte keys in the file "keys".
-- Its arguments are the path and a seed.
local threads, keys, head, tail = 0

function setup(thread)
  threads = threads + 1
  thread:set("number", threads)
end

function init(arguments)
  math.randomseed(1000 * arguments[2] + number)
  keys = io.open("keys"):read("*a")
  head, tail = wrk.format("GET", arguments[1] .. "KEY"):match("^(.*)KEY(.*)$")
end

function request()
  local last = 32 * math.random(#keys / 32)
  return head .. keys:sub(last - 31, last) .. tail
end
