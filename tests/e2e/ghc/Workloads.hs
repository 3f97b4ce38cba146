-- The programs behind the eventlogs in logs/, the tests of `record` and the benchmark.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate, uninterruptibleMask_)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign.C.Types
import Foreign.Marshal.Alloc (callocBytes)
import Foreign.Ptr (Ptr)
import GHC.Conc
import System.CPUTime (getCPUTime)
import System.Environment (getArgs, getEnvironment)
import System.Exit
import System.IO
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Posix.Process (executeFile, forkProcess, getProcessStatus)
import System.Posix.Signals (raiseSignal, sigKILL)

foreign import ccall safe "poll" pollNothing :: CULong -> CULong -> CInt -> IO CInt
foreign import ccall safe "memchr" findByte :: Ptr CChar -> CInt -> CSize -> IO (Ptr CChar)

-- The steps that a number takes to reach 1, halving or tripling.
collatz :: Integer -> Int
collatz 1 = 0
collatz n = 1 + collatz (if even n then n `div` 2 else 3 * n + 1)

-- One spark for each split of lo..hi, down to `grain` numbers.
longest :: Integer -> Integer -> Integer -> Int
longest grain lo hi
  | hi - lo < grain = maximum (map collatz [lo .. hi])
  | otherwise = upper `par` lower `pseq` max lower upper
  where
    middle = (lo + hi) `div` 2
    lower = longest grain lo middle
    upper = longest grain (middle + 1) hi

-- Sparks of finished values are duds, and those that nothing refers to are collected.
sparks :: Integer -> IO ()
sparks n = do
  forM_ [1 .. 25] $ \i -> do
    done <- evaluate (collatz i)
    cell <- newIORef (Just done)
    value <- readIORef cell
    evaluate (value `par` collatz (n + i) `par` ())
  print (longest 16 1 n)

-- A spark for each of n additions: far too fine, and so a great many events.
tinySparks :: Int -> Integer
tinySparks 0 = 1
tinySparks n = rest `par` half `pseq` half + rest
  where
    half = tinySparks (n `div` 2)
    rest = tinySparks (n - 1 - n `div` 2)

-- A table that stays live while it is rewritten, so that old generations have work.
heap :: Int -> IO ()
heap n = print . Map.size =<< foldM step Map.empty [1 .. n]
  where
    step table i = evaluate (Map.insert (i * 7919 `mod` 20011) i table)

labelled :: String -> IO () -> IO (MVar ())
labelled name action = do
  done <- newEmptyMVar
  _ <- forkFinally (myThreadId >>= (`labelThread` name) >> action) (\_ -> putMVar done ())
  return done

-- Each thread is blocked for about 40 ms, for the reason that it is named after.
blocking :: IO ()
blocking = do
  box <- newEmptyMVar
  flag <- newTVarIO False
  entered <- newEmptyMVar
  thunk <- unsafeInterleaveIO (putMVar entered () >> takeMVar box)
  masked <- newEmptyMVar
  target <- forkIO (uninterruptibleMask_ (putMVar masked () >> takeMVar box))
  owner <- labelled "takes" (evaluate thunk)
  mapM_ takeMVar [entered, masked]
  others <-
    sequence
      [ labelled "retries" (atomically (readTVar flag >>= (`unless` retry)))
      , labelled "calls" (void (pollNothing 0 0 40))
      , labelled "shares" (evaluate thunk)
      , labelled "throws" (killThread target)
      ]
  threadDelay 40000
  atomically (writeTVar flag True)
  replicateM_ 2 (putMVar box ())
  mapM_ takeMVar (owner : others)

-- One "batch" holds five "request"s, which last at least 2, 4, 6, 8 and 10 ms.
spans :: IO ()
spans = do
  traceMarkerIO "warm"
  within "batch" $
    mapM_ takeMVar =<< forM [1 .. 5] (\i -> labelled "client" (within "request" (threadDelay (2000 * i))))
  traceEventIO "naïve ✓"
  where
    within name action = traceEventIO ("START " ++ name) >> action >> traceEventIO ("STOP " ++ name)

-- Repeats an action until the process has had that much CPU time.
untilCpu :: Integer -> (Integer -> IO a) -> IO ()
untilCpu milliseconds action = go 1
  where
    go n = do
      picoseconds <- getCPUTime
      when (picoseconds < milliseconds * 1000000000) (action n >> go (n + 1))

-- Two threads search memory in safe foreign calls, while a third sleeps in one.
foreignCalls :: Integer -> IO ()
foreignCalls milliseconds = do
  zeros <- callocBytes 20000000
  _ <- forkIO (void (pollNothing 0 0 60000))
  mapM_ takeMVar =<< replicateM 2 (labelled "searches" (untilCpu milliseconds (\_ -> findByte zeros 1 20000000)))

-- Each thread hands back its result, evaluated or not as `finish` has it.
results :: (Int -> IO Int) -> IO ()
results finish = do
  boxes <- forM [1 .. 4] $ \i -> do
    box <- newEmptyMVar
    _ <- forkIO (finish (sum (map collatz [i .. 6000])) >>= putMVar box)
    return box
  mapM takeMVar boxes >>= print . sum

main :: IO ()
main = do
  arguments <- getArgs
  case arguments of
    ["sparks", n] -> sparks (read n)
    ["tiny-sparks", n] -> print (tinySparks (read n))
    ["heap", n] -> heap (read n)
    ["compute", ms] -> untilCpu (read ms) (\n -> evaluate (sum (map collatz [n .. n + 100])))
    ["foreign", ms] -> foreignCalls (read ms)
    ["lazy"] -> results return
    ["strict"] -> results evaluate
    ["switched-off"] -> setNumCapabilities 1 >> results evaluate
    ["blocking"] -> blocking
    ["spans"] -> spans
    ["exit", status] -> heap 20000 >> threadDelay 20000 >> exitWith (ExitFailure (read status))
    ["killed"] -> raiseSignal sigKILL
    "show" : rest -> print rest >> getEnvironment >>= mapM_ print
    "spawn" : command : rest -> do
      traceMarkerIO "parent"
      child <- forkProcess (heap 20000 >> hFlush stdout >> executeFile command True rest Nothing)
      void (getProcessStatus True False child)
    _ -> die "unknown workload"
