"""What to write in place of each habit.

A key lists habits: functions or members by name, and keywords with a trailing "=". Case, dots and
underscores do not count. A value is the advice, or several, of which the first that is true of the
object at hand is given. Advice is true if the object has each `.member` in it, and the function
each `keyword=`. A leading [condition] must hold as well, and is not shown: it is a member, a
keyword, a function's name, or "cp" for a name that was sought in the package itself.
"""

_IN_GLANCE = "[.coefficients] [.blocks] Such measures are the fit's own: see its glance()."

HABITS: dict[str, str | tuple[str, ...]] = {
    # Fitting
    "LDA LinearDiscriminantAnalysis": "Use `cp.lda(formula, data)`.",
    "QDA QuadraticDiscriminantAnalysis": "Use `cp.qda(formula, data)`.",
    "logit Logit lrm logistic LogisticRegression": (
        "Use `cp.glm_binomial(formula, data)`, or `cp.multinom(formula, data)` for more classes."
    ),
    "probit": 'Use `cp.glm_binomial(formula, data, link="probit")`.',
    "logistf brglm": 'Use `cp.glm_binomial(formula, data, method="firth")`.',
    "mnlogit vglm nnet": "Use `cp.multinom(formula, data)`.",
    "ols wls LinearRegression": "Use `cp.lm(formula, data)`.",
    "OrderedModel clm": "Use `cp.polr(formula, data)`.",
    "families binomial poisson gaussian PoissonRegressor": (
        '[cp] A family is named in a string, as in `cp.glm(formula, data, "poisson")`.'
    ),
    "GaussianNB CategoricalNB": "Use `cp.naive_bayes(formula, data)`.",
    "KNeighborsClassifier knn3 kknn": "Use `cp.knn(formula, data, k=5)`.",
    "NearestCentroid pamr pamr_train": "Use `cp.nsc(formula, data)`.",
    "lasso ridge ElasticNet": "Use `cp.glmnet(formula, data, alpha=1)`; an alpha of 0 is ridge.",
    "LassoCV RidgeCV ElasticNetCV LogisticRegressionCV": "Use `cp.cv_glmnet(formula, data)`.",
    "fit_regularized": "For a penalised classifier, use `cp.glmnet(formula, data)`.",
    "regsubsets stepAIC": "Use `.step()`.",
    "svm SVC randomForest RandomForestClassifier tree rpart gbm": (
        "Give scikit-learn's model to `cp.from_sklearn(estimator, formula, data)`."
    ),
    "sklearn_sm get_params set_params": (
        "For a scikit-learn estimator, use `cp.as_sklearn(cp.lda)` with your fitter."
    ),
    "fit": "It is fitted already, so leave out .fit(). To fit again, use `.update(data=data)`.",
    "fit() models() formula()": (
        "[cp] Each model has its own function, which takes the formula as a string: "
        "`cp.lda(formula, data)`."
    ),
    "PCA princomp pcr": (
        'Use `cp.prcomp(data)`, or a term in any model: `cp.lda("y ~ pca(x, z, k = 1)", data)`.'
    ),
    "ModelSpec MS dmatrix dmatrices add_constant get_dummies contrasts": (
        "The formula makes the columns and the intercept; `cp.model_matrix(formula, data)` shows "
        "them."
    ),
    "poly bs ns contr_sum contr_treatment Sum Treatment factor as_factor relevel I C cbind": (
        '[cp] Write it inside the formula, as in `cp.lm("x ~ poly(z, 2) + factor(g)", data)`.'
    ),
    "scale StandardScaler": (
        "Use `.dispersion`.",
        "[cp] Write scale(x) in the formula, or use `cp.knn(formula, data, scale=True)`.",
    ),
    "data datasets() load_data get_rdataset load_iris": (
        '[cp] Use `cp.load_dataset("iris")`; `cp.list_datasets()` names the others.'
    ),
    "attach": "[cp] Give the frame to each fitter, as in `cp.lda(formula, data)`.",
    "set_seed seed": "[cp] Pass seed= to the call that draws, or make a stream: `cp.RRandom(1)`.",
    "sample rnorm runif": "[cp] It is a method of R's random stream: `cp.RRandom(1).sample(10)`.",
    "createDataPartition initial_split": "Use `cp.train_test_split(data, test_size=0.25)`.",
    "saveRDS dump to_pickle save_model write_rds": (
        "[.estimator] Use pickle, since the model is scikit-learn's.",
        "Use `.save(path)`.",
    ),
    "readRDS read_pickle load_pickle load_model read_rds": "Use `cp.load(path)`.",
    # A fit's estimates
    "params coefficients coef coefs beta intercept": (
        "Use `.coef`.",
        "Use `.coefficients`.",
        "The discriminants' coefficients are `.scaling`.",
        "[.glance] It has no coefficients; `.tidy()` has its estimates.",
    ),
    "coef()": "For another lambda, use `.coef_at(0.01)`.",
    "bse se stderr std_err": ("Use `.std_errors`.", "Use `.coefficients`."),
    "pvalues pvalue p_values": (
        "Use `.p_value`.",
        '[.vcov] Use `.tidy()["p_value"]`.',
        "Use `.coefficients`.",
    ),
    "tvalues zvalues": ('[.vcov] Use `.tidy()["statistic"]`.', "Use `.coefficients`."),
    "summarize summary2": "Use `.summary()`.",
    "tables": "Use `.coefficients`.",
    "as_latex kable xtable": "Use `.to_latex()`.",
    "as_data_frame to_pandas": "Use `.to_frame()`.",
    "conf_int": "Use `.confint()`.",
    "cov_params": "Use `.vcov`.",
    "llf log_likelihood": "Use `.loglik`.",
    "extractAIC": "Use `.aic`.",
    "df_resid": "Use `.df_residual`.",
    "df_model": "The number of coefficients is `.rank`.",
    "rsquared r2": ("Use `.r_squared`.", _IN_GLANCE),
    "rsquared_adj adj_r_squared": ("Use `.adj_r_squared`.", _IN_GLANCE),
    "mse_resid rse sigma": ("The residual standard error is `.sigma`.", _IN_GLANCE),
    "aic deviance null_deviance": _IN_GLANCE,
    "Anova": "[cp] Use `cp.anova(small, large)`; for car's test of each term, a fit's drop1().",
    "names str": "[cp] dir(fit) lists a fit's members.",
    "ssr rss": "[.sigma] Use `.deviance`.",
    "fvalue f_pvalue fstatistic": "[.sigma] Use `.glance()`.",
    "fittedvalues fitted_values mu": "Use `.fitted`.",
    "linear_predictors decision_function": '[.fitted] Use `.predict(newdata, type="link")`.',
    "resid resid_deviance resid_pearson resid_response": "Use `.residuals()`.",
    "get_influence influence hat_matrix_diag leverage cooks_d": (
        "Use `.influence_measures()`, or `.hatvalues`, `.cooks_distance` and `.rstudent()`."
    ),
    "variance_inflation_factor": "Use `.vif()`.",
    "anova_lm lrtest compare_lr_test compare_f_test llr llr_pvalue": (
        "Use `.anova()`, or `cp.anova(small, large)` for nested fits."
    ),
    "get_margeff margins avg_slopes": "Use `.marginal_effects()`.",
    "vcovHC vcovCL coeftest get_robustcov_results HC0_se HC1_se HC2_se HC3_se": (
        '[.vcov] Fit with robust errors, as `.update(se="robust")`, or with cluster= for groups.'
    ),
    "svyglm": 'Use `cp.glm_binomial(formula, data, weights="w", weight_type="sampling")`.',
    "modelsummary stargazer summary_col screenreg texreg": "Use `cp.model_table([small, large])`.",
    "boxM box_test": "Use `.box_m()`.",
    "manova mv_test wilks_lambda Wilks_test": "Use `.wilks()`.",
    "greedy_wilks stepclass": "[.wilks] Use `.step()`.",
    "candisc cancor canrsq": "Use `.canonical_correlations`.",
    "coeffs_std": "Use `.standardized_scaling`.",
    "prsquared pseudo_rsquared pR2 PseudoR2 r2_nagelkerke": "Use `.pseudo_r2`.",
    "hoslem_test hosmer_lemeshow pearson_chi2 gof": "Use `.goodness_of_fit()`.",
    "wald_test t_test f_test glht": 'Use `.linear_hypothesis(equation)`, such as "a = b".',
    "wald_test_terms": "Use `.drop1()`.",
    "lsmeans TukeyHSD pairwise_tukeyhsd t_test_pairwise": (
        'Use `.emmeans("g").pairs()`, with your own factor.'
    ),
    "resid_studentized_external studres outlier_test": "Use `.rstudent()`.",
    "feature_importances support_vectors": "It belongs to scikit-learn's own model, `.estimator`.",
    "abline termplot autoplot": "Use `.plot()`.",
    "plots()": "[cp] A fit draws itself, with its plot().",
    "classes lev": "Use `.levels`.",
    "priors class_prior apriori": "Use `.prior`.",
    "theta": "Use `.means`.",
    "var": ("Use `.variances`.", "The standard deviations are `.sds`."),
    "scalings": "Use `.scaling`.",
    "components loadings": "Use `.rotation`.",
    "explained_variance explained_variance_ratio": "[.sdev] See `.summary().importance`.",
    "n N n_samples": "Use `.nobs`.",
    "call terms": "Use `.formula`.",
    "n_iter iter": "Use `.iterations`.",
    # Predicting
    "predict_proba proba probs prob probabilities posterior": (
        "Use `.posterior`.",
        '[.levels] Use `.predict(newdata, type="probs")`.',
    ),
    "values to_numpy shape head mean round astype iloc loc value_counts tolist argmax": (
        "[cp] Use pandas or numpy for that.",
        "It is not a column. Take `.class_` or `.posterior`.",
    ),
    "class predicted pred": (
        "Use `.class_`.",
        '[.levels] Use `.predict(newdata, type="class")`.',
        "Use `.prediction`.",
    ),
    "transform": (
        "[.rotation] Use `.predict(newdata)`.",
        "[.scaling] The discriminant scores are `.predict(newdata).x`.",
    ),
    "get_prediction": '[.drop1] Use `.predict(newdata, interval="confidence")`.',
    # Judging
    "table crosstab confusion_table confusion_matrix pred_table classification_report": (
        "Use `.confusion()`.",
        "[.levels] Use `.predict(newdata).confusion()`.",
    ),
    "accuracy accuracy_score score": (
        '[.class_] Use `.metrics["accuracy"]`.',
        '[.levels] Use `.predict(newdata).metrics["accuracy"]`.',
    ),
    "auc roc_auc roc_auc_score": (
        '[.confusion] Use `.metrics["auc"]`.',
        '[.levels] Use `.predict(newdata).metrics["auc"]`.',
    ),
    "roc roc_curve RocCurveDisplay": (
        '[.plot_boundary] [.cv] Use `.plot("roc")`, or `cp.roc(prediction)`.',
        "[.class_] Use `cp.roc(prediction)`.",
    ),
    "overall": "Use `.accuracy`, `.kappa` and `.accuracy_ci`.",
    "fpr tpr thresholds sensitivities specificities": "Use `.curve`.",
    "cross_validate cross_val_score KFold StratifiedKFold createFolds trainControl vfold_cv": (
        "Use `.cv(folds=10, seed=1)`."
    ),
    "cross_val_predict": "Use `.cv(folds=10, seed=1).prediction`.",
    "cv_glm LeaveOneOut knn_cv": "Use `.loocv()` or `.cv(folds=10, seed=1)`.",
    "ShuffleSplit": "Use `.holdout(p=0.75, repeats=10)`.",
    "delta mse mean_squared_error test_score": (
        "Use `.rmse ** 2`.",
        "[.resamples] Use `.metrics`, or `.resamples` for each fold.",
        "Use `.metrics`.",
        "Use `.cv(folds=10, seed=1).metrics`.",
    ),
    "train GridSearchCV": "Use `.tune(grid)`.",
    "best_params bestTune": "Use `.best`.",
    "best_estimator finalModel": "[.best] Use `.fit`.",
    "cv_results best_score": "Use `.results`.",
    "resamples": "[cp] To set fits side by side, use `cp.compare([small, large])`.",
    "boot boot_SE": "Use `.bootstrap(R=1000, seed=1)`.",
    "boot_ci": "[.t0] Use `.confint()`.",
    # Keywords
    "family=": (
        "[glm_binomial] It is binomial already, and takes `link=`. For another family, use "
        '`cp.glm(formula, data, "poisson")`.',
        "[.coef_path] The classes make it binomial or multinomial, so leave it out.",
        '[formula=] For a family, use `cp.glm(formula, data, "binomial")`.',
    ),
    "X= x= y= endog= exog= cl= grouping= train= df=": (
        'Name the columns in `formula=`, as "y ~ .", and give their frame as `data=`.',
        "Use `newdata=`.",
        "Use `data=`.",
    ),
    "newx= new_data= data= test=": (
        "Use `newdata=`.",
        "[knn] Fit first, and then use `.predict(newdata)`.",
        "Use `newx=`.",
        "Use `predicted=`.",
    ),
    "priors= class_prior=": "Use `prior=`.",
    "class_weight=": ("Use `prior=`.", "Give each row its weight in `weights=`."),
    "sample_weight= freq_weights= var_weights= weight= w=": "Use `weights=`.",
    "offset= exposure=": '[formula=] Put it in the formula, as "y ~ x + offset(log(t))".',
    "fit_intercept= intercept=": '[formula=] For no intercept, write "y ~ x - 1".',
    "missing= na_rm= dropna=": "Use `na_action=`.",
    "random_state= set_seed= rng=": ("Use `seed=`.", "[formula=] It draws nothing at random."),
    "nfolds= foldid= n_splits= cv= K= v= number=": (
        "Use `folds=`.",
        "[formula=] Fit first, and then use `.cv(folds=10)` or `.loocv()`.",
    ),
    "stratify=": "[train_test_split] It splits as R's sample() does; a fit's holdout() stratifies.",
    "n_repeats= times=": "Use `repeats=`.",
    "B= n_boot= n_resamples=": "Use `R=`.",
    "scoring= type_measure=": (
        "Use `metric=`.",
        "Use `type_measure=`.",
        "[.cv] Every metric is in `.cv().metrics`.",
    ),
    "param_grid= tuneGrid=": "Use `grid=`.",
    "n_neighbors=": "Use `k=`.",
    "prob=": '[knn] The shares of the votes are `.predict(newdata, type="probs")`.',
    "store_covariance=": "Leave it out: `.covariance` is always there.",
    "shrinkage= reg_param=": "[prior=] To shrink the covariances, use `cp.rda(formula, data)`.",
    "fL=": "Use `laplace=`.",
    "max_iter= maxiter=": ("Use `maxit=`.", "Use `iter=`."),
    "tol=": "Use `epsilon=`.",
    "disp= verbose=": ("Use `trace=`.", "[formula=] Fitting prints nothing, so leave it out."),
    "Hess= hessian=": "Leave it out: `.vcov` is always there.",
    "l1_ratio= L1_wt=": "Use `alpha=`.",
    "C= penalty= alphas= lambda= s=": (
        "The penalty's strength is `lambda_=`.",
        "Use `s=`.",
        "[.odds_ratios] It is not penalised; `cp.glmnet(formula, data)` is.",
    ),
    "method= distr=": "[polr] Use `link=`.",
    "cov_type= vcov= robust=": "Use `se=`.",
    "cov_kwds= id= ids= clusters= groups=": "Use `cluster=`.",
    "remove_data=": "Leave it out: the file holds rows only with `include_rows=`.",
    "file= fname= filename=": "Use `path=`.",
    "niveau=": "Use `level=`.",
    "alpha= conf= conf_level=": "Use `level=`, such as 0.95.",
    "typ=": "[anova] Its tests are sequential. For each term given the rest, see a fit's drop1().",
    "cutoff=": "Use `threshold=`.",
    "which= linear=": "[predict] Use `type=`.",
    "se=": "Use `se_fit=`.",
    "pos_label= event_level= reference= baseline=": (
        "[confusion_matrix] The true classes are `truth=`, and the event is `positive=`.",
        "Use `positive=`.",
        "Use `ref=`, the class to put first; with two classes the other is the event.",
    ),
    "y_true= response= actual=": "Use `truth=`.",
    "y_pred= y_score= predictor= estimate=": ("Use `predicted=`.", "Use `score=`."),
    "n_components= ncomp=": (
        "[prcomp] Use `rank=`.",
        "Use `dimen=`.",
        "[.wilks] Use `.predict(dimen=1)`.",
    ),
}
