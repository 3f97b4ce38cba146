{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}
-- Work SHAPE TASKS 1 STEPS: work.c's tasks and output, for GHC's eventlog. Its events are the
-- cheapest that GHC has: constant texts with no task id, passed straight to the runtime.
import Control.Exception (evaluate)
import Control.Monad (replicateM_, void, when)
import Data.Bits (shiftL, shiftR, xor, (.&.))
import GHC.Exts (Addr#, traceEvent#)
import GHC.IO (IO (IO))
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)

event :: Addr# -> IO ()
event text = IO (\state -> (# traceEvent# text state, () #))

step :: Word -> Word
step x = let a = x `xor` shiftL x 13; b = a `xor` shiftR a 7 in b `xor` shiftL b 17

compute :: Word -> Word -> Word
compute 0 !x = x
compute left !x = compute (left - 1) (step x)

tree :: Word -> Word -> Word -> IO Word
tree !steps !count !seed = do
  let start = step seed
      !x = compute (shiftR (shiftR start 32 * 2 * steps) 32) start
      first = if count < 2 then count else 1 + shiftR ((x .&. 0xffff) * (count - 1)) 16
  when (first > 0) (event "spawn"#)
  when (count > first) (event "spawn"#)
  child (count - first) x >>= child first
  where
    child :: Word -> Word -> IO Word
    child 0 !x = pure x
    child size !x = event "run"# *> tree steps (size - 1) x <* event "done"# <* event "join"#

main :: IO ()
main = do
  [shape, tasks, "1", steps] <- getArgs
  start <- getCPUTime
  if shape == "tree"
    then void (tree (read steps) (read tasks) 88172645463325252 >>= evaluate)
    else replicateM_ (read tasks) (event "spawn"# >> event "run"# >> event "done"#)
  end <- getCPUTime
  let events = read tasks * (if shape == "tree" then 4 else 3) :: Integer
      each = fromIntegral (end - start) / 1000 / fromIntegral events :: Double
  putStrLn (unwords (show events : replicate 3 (show each)))
