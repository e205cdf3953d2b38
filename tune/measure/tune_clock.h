/* The calls that `perfcast tune` puts around a nest in the builds that it times, but not in its
   output. "shake" perturbs an input, "mix" hashes an output, and "note" records a size.

     if (perfcast_tune_chosen()) { each element read = perfcast_tune_shake(it); }
     perfcast_tune_start();  THE NEST
     if (perfcast_tune_stop()) { perfcast_tune_mix(each element written); perfcast_tune_end(); }

   PERFCAST_TUNE is "CALLS NANOSECONDS DATA". The program is ended after that call of the nest (0:
   after two seconds in it), or once it has been in it that long (0: never). With DATA 1 the last
   call's input is nudged, and with 2 replaced. The result goes to $PERFCAST_TUNE_RESULT as JSON. */
#ifndef PERFCAST_TUNE_CLOCK_H
#define PERFCAST_TUNE_CLOCK_H

#ifdef __cplusplus
extern "C" {
#endif

void perfcast_tune_note(long value);
int perfcast_tune_chosen(void);
long double perfcast_tune_shake(long double value, int floating);
void perfcast_tune_start(void);
int perfcast_tune_stop(void);
void perfcast_tune_mix(long double value);
void perfcast_tune_end(void);

#ifdef __cplusplus
}
#endif
#endif
