;; sums.scm COUNT: two threads that allocate as they add, so that the collector runs often.
(use-modules (ice-9 threads))

(define count (string->number (cadr (command-line))))

(define (sum-of-squares from)
  (let loop ((i 0) (sum 0))
    (if (= i count)
        sum
        (loop (+ i 1) (+ sum (apply * (list (+ from i) (+ from i))))))))

(define threads
  (map (lambda (from) (call-with-new-thread (lambda () (sum-of-squares from)))) '(0 1000)))

(display (map join-thread threads))
(newline)
